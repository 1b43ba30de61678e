# Percentiles and extremes by year, season or month.
experiment: extremes
period: year
statistics: [p10, p90, min, max, mean]
columns: null  # the numeric ones
min_coverage: 0.95

# The test for nonlinearity, made when there is a target.
folds: 5
model: null  # bnn
hidden: 4
members: 5
level: 0.95

demonstration:  # used only on these data, whose four years are too few for a yearly test
  data: seattle-weather
  period: month
  statistics: [p10, p90, mean]
  columns: [temp_min, temp_max]
