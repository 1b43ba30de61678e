# Start here: every model on the same folds.
experiment: compare
models: null  # all that suit the target
folds: 5
members: 10
hidden: 8
alpha: null  # no fixed penalty: mlp stops early

demonstration:  # used only on these data
  data: seattle-weather
