package main

import "github.com/sallyport-gateway/sallyport/internal/studies/hybridface"

func init() { registerStudy(hybridface.Study()) }
