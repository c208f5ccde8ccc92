"""The experiments of Lin and Tang, of Hu et al. and of Wright et al., run on the product's own code."""
