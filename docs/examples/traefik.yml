# Traefik's dynamic configuration, with forward-auth.hcl:
#   traefik --entrypoints.web.address=127.0.0.1:8000 --providers.file.filename=docs/examples/traefik.yml
# Rename it if it lies in the working folder or /etc/traefik: Traefik takes a traefik.yml there for its static configuration.

http:
  routers:
    sallyport:
      rule: Host(`signin.localhost`) || (Host(`app.localhost`) && PathPrefix(`/.sallyport/`))
      service: sallyport
    app:
      rule: Host(`app.localhost`)
      middlewares: [sallyport]
      service: app

  middlewares:
    sallyport:
      forwardAuth:
        address: http://127.0.0.1:8080/.sallyport/auth
        trustForwardHeader: false
        preserveLocationHeader: true
        # Cookie and Authorization come back less the gateway's session.
        authResponseHeaders:
          - Remote-User
          - Remote-Groups
          - Remote-Name
          - Remote-Email
          - Sallyport-Assertion
          - Cookie
          - Authorization
          - Sallyport-Token

  services:
    sallyport:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:8080
    app:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
