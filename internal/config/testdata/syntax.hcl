sign_in_url = "https://signin.test"
#! Unclosed configuration block
listener "public" {
  address = ":443"
