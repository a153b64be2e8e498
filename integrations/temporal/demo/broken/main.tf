resource "terraform_data" "oops" {
  input = [1, 2
}
