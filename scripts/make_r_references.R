# Store what R (4.2, with MASS) says about seeded data, for tests/test_landscape.py.
# Run from the project's root: Rscript scripts/make_r_references.R
set.seed(11)
numbers <- function(x) paste0("[", paste(format(as.vector(x), digits = 12, trim = TRUE), collapse = ","), "]")
object <- function(fields) paste0("{", paste0('"', names(fields), '":', unlist(fields), collapse = ",\n"), "}")
listed <- function(items) paste0("[", paste(items, collapse = ",\n"), "]")

samples <- list(c(rnorm(40, 20, 3), rnorm(80, 62, 7)), rexp(25), c(rep(100, 12), 97, 60), c(5, 5, 5))
densities <- sapply(samples, function(x) {
  d <- density(x)
  object(list(values = numbers(x), ends = numbers(range(d$x)), y = numbers(d$y[seq(1, 512, 8)])))
})

# Noise makes the distances non-Euclidean, so that some eigenvalues are negative.
apart <- dist(matrix(rnorm(16 * 12), 16) %*% diag(12:1)) * exp(rnorm(120, 0, 0.1))
scaled <- cmdscale(apart, k = 4, eig = TRUE)
mds <- object(list(
  distances = numbers(as.matrix(apart)), points = numbers(t(scaled$points)),
  shares = numbers(scaled$eig[1:4] / sum(pmax(scaled$eig, 0)))
))

lines <- sapply(c(8, 40), function(n) {
  x <- runif(n, 20, 90)
  y <- 5 + 0.7 * x + 3 * rt(n, 1.5)
  object(list(x = numbers(x), y = numbers(y), line = numbers(coef(MASS::rlm(y ~ x)))))
})
writeLines(object(list(densities = listed(densities), mds = mds, lines = listed(lines))), "tests/data/r_references.json")
