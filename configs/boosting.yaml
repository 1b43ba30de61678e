# AdaBoost, and the rows that it finds hard.
experiment: boosting
model: null  # stump for classes, mlp for values
rounds: null  # at most 200 stumps or 20 networks; validation rows choose how many to keep
learning_rate: 1
hidden: 4
corrupt: 0

demonstration:  # used only on these data
  data: circle  # no one stump can draw it, so every round has something to add
  hidden: 8  # for the bagged networks that --corrupt sets beside it
