# The lasso: a penalty that selects predictors.
experiment: lasso
alpha_grid: null  # 100 penalties, scaled to the data
folds: null  # 10
no_standardize: false

demonstration:  # used only on these data
  data: diabetes
