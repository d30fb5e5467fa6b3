#!/bin/sh
# Saves a drawn picture as the kinds of TIFF that the page decodes itself. It is large enough to fill an LZW table.
set -eu
cd "$(dirname "$0")"
save() {
	name=$1
	shift
	convert -seed 1 -size 101x75 plasma: -strip -depth 8 "$@" "$name"
}
save lzw-strips.tif -grayscale Rec601Luma -compress LZW -define tiff:predictor=1 -define tiff:rows-per-strip=70
save packbits.tif -grayscale Rec601Luma -posterize 6 -compress RLE
save white-is-zero.tif -resize 21x -grayscale Rec601Luma -compress None -define quantum:polarity=min-is-white
save palette.tif -resize 21x -colors 40 -type Palette -compress Zip
