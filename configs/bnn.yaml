# Bayesian networks, their penalty set by the evidence.
experiment: bnn
hidden: 8  # or several, to rank them: 2,4,8
members: 10
ard: false
check_by_cv: false
level: 0.95

demonstration:  # used only on these data
  data: sine
  hidden: 10
  check_by_cv: true
