# Ridge regression, with a cross-validated penalty.
experiment: ridge
alpha_grid: null  # 100 penalties, scaled to the data
folds: null  # exact leave-one-out, or 10 contiguous folds on rows ordered in time
no_standardize: false

demonstration:  # used only on these data
  data: diabetes
