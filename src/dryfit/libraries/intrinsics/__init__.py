"""What preludes import from `dryfit.intrinsics`: the few things that plain Python cannot say."""
