terraform {
  backend "pg" {}
}

variable "password" {
  type      = string
  sensitive = true
}

resource "terraform_data" "subnet" {
  count = 2
  input = cidrsubnet("10.0.0.0/16", 8, count.index)
}

resource "terraform_data" "database" {
  triggers_replace = var.password
}

output "subnets" {
  value = terraform_data.subnet[*].output
}
