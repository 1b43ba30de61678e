# Bootstrap ensembles, with intervals and significance.
experiment: bagging
model: mlp  # or linear
members: 50
hidden: 8
block_length: null  # from the autocorrelation, on rows ordered in time

demonstration:  # used only on these data
  data: seattle-weather
  hidden: 20  # more than these rows can support, so that there is overfitting to stop
