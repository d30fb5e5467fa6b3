package main

import "github.com/sallyport-gateway/sallyport/internal/studies/twolayer"

func init() { registerStudy(twolayer.Study()) }
