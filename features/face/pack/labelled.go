package pack

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Labelled is one image of a data set of expressions.
type Labelled struct {
	Path, Person string
	Expression   Expression
}

// ListLabelled lists, in order, the files <person>/<name> in a folder whose names start with an expression,
// as in "surprise_1.jpg" or "Fear.png".
func ListLabelled(dir string) ([]Labelled, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	stems := []string{Neutral: "neutral", Happy: "happ", Sad: "sad", Angry: "ang", Fearful: "fear", Disgusted: "disgust", Surprised: "surprise"}
	paths, err := fs.Glob(os.DirFS(dir), "*/*")
	var images []Labelled
	for _, path := range paths {
		person, name, _ := strings.Cut(path, "/")
		if e := slices.IndexFunc(stems, func(stem string) bool { return strings.HasPrefix(strings.ToLower(name), stem) }); e >= 0 {
			images = append(images, Labelled{filepath.Join(dir, person, name), person, Expression(e)})
		}
	}
	if err == nil && len(images) == 0 {
		err = fmt.Errorf("%s holds no images named like <person>/happy_1.jpg", dir)
	}
	return images, err
}
