"""The papers' own kinds of model, on uniform cantilevers. Only the studies train them."""
