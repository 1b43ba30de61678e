# Arguments: standardised training rows (target last), test inputs, hidden units, members, cores.
# Prints the training time, then the ensemble's predictions.
suppressMessages(library(nnet))
arguments <- commandArgs(TRUE)
train <- as.matrix(read.table(arguments[1]))
test <- as.matrix(read.table(arguments[2]))
size <- as.integer(arguments[3:5])
member <- function(seed) {
  set.seed(seed)
  nnet(train[, -ncol(train), drop = FALSE], train[, ncol(train)],
       size = size[1], decay = 0.05, maxit = 500, linout = TRUE, trace = FALSE)
}
invisible(nnet(1:5, 1:5, size = 1, linout = TRUE, trace = FALSE))  # loading is not timed
took <- system.time(fits <- parallel::mclapply(1:size[2], member, mc.cores = size[3]), FALSE)
seconds <- if (size[3] > 1) took[["elapsed"]] else took[["user.self"]] + took[["sys.self"]]
cat(seconds, rowMeans(sapply(fits, predict, test)))
