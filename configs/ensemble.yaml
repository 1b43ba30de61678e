# The average of many networks, against choosing one.
experiment: ensemble
hidden: 8  # or several: 2,4,8
members: 30
alpha: null  # no fixed penalty: members stop early
repetitions: 10

demonstration:  # used only on these data: the figure in the notes
  data: sine
  hidden: 10
  alpha: 0
