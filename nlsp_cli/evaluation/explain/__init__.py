"""What a model learned: importance, responses, interactions and effects."""
