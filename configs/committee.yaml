# Networks, Gaussian processes and a linear model, mixed: the most accurate on small tables.
experiment: committee
hidden: null  # from the numbers of rows and inputs
members: 5

demonstration:  # used only on these data
  data: diabetes
