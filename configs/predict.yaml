# Apply a run's saved model to new rows.
experiment: predict
