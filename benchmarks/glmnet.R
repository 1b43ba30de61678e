# Arguments: a binary matrix (inputs, target, fold), and its rows and columns.
# Prints the best CPU time, then the intercept and coefficients at the chosen penalty.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
size <- as.integer(arguments[2:3])
table <- matrix(readBin(arguments[1], "double", prod(size)), size[1], byrow = TRUE)
inputs <- table[, 1:(size[2] - 2)]
best <- Inf
for (attempt in 1:3) {
  took <- system.time(fit <- cv.glmnet(inputs, table[, size[2] - 1], foldid = table[, size[2]]))
  best <- min(best, took[["user.self"]] + took[["sys.self"]])
}
cat(format(c(best, as.vector(coef(fit, s = "lambda.min"))), digits = 12))
