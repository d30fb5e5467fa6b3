# The gateway's side of nginx.conf, Caddyfile and traefik.yml: the other proxy listens on port 8000 and serves the
# app on port 3000 itself. On a real network, let that proxy end TLS and use an https:// sign_in_url.

sign_in_url     = "http://signin.localhost:8000"
trusted_proxies = ["127.0.0.1"]

listener "private" {
  address = "127.0.0.1:8080"
}

route "app" {
  host         = "app.localhost"
  forward_auth = true
  public_paths = ["/public/"]
}
