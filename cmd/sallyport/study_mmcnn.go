package main

import "github.com/sallyport-gateway/sallyport/internal/studies/mmcnn"

func init() { registerStudy(mmcnn.Study()) }
