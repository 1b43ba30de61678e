# Nonlinear ensemble averaging.
experiment: stacking
model: mlp
members: 10
hidden: 8
alpha: null  # no fixed penalty: members stop early
combiner_data: held-out  # or training, as in the notes

demonstration:  # used only on these data
  data: friedman
  hidden: 1  # too few for this function, so all members miss in much the same way
