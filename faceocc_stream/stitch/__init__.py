"""From patches to a canvas (Hu, Harguess and Aggarwal). Arrays only, no I/O."""
