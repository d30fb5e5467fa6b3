package signin

import "net/http"

func servePage(w http.ResponseWriter, _ *http.Request) {
	serveProblem(w, http.StatusUnauthorized, "sign in with `sallyport login`")
}

func serveProblem(w http.ResponseWriter, status int, message string) { http.Error(w, message, status) }
