# The lasso from a CSV file, whose last column is the target, to a file of coefficients.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1])
fit <- cv.glmnet(as.matrix(table[, -ncol(table)]), table[, ncol(table)])
write.csv(as.matrix(coef(fit, s = "lambda.min")), arguments[2])
