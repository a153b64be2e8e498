# A small stack on the built-in terraform_data, so it needs no plugin and changes nothing but its state.
# docs/tour.md takes it through a release, a failure and resuming.

variable "release" {
  description = "A new release replaces every server."
  type        = string
  default     = "1"
}

variable "zones" {
  description = "One server runs in each."
  type        = list(string)
  default     = ["east", "west"]
}

resource "terraform_data" "network" {
  input = "10.0.0.0/16"
}

resource "terraform_data" "server" {
  for_each = toset(var.zones)

  input            = cidrhost(cidrsubnet(terraform_data.network.output, 8, index(var.zones, each.key)), 10)
  triggers_replace = var.release

  lifecycle {
    create_before_destroy = true
  }

  # A health check, which fails while there is a file such as west.down.
  provisioner "local-exec" {
    command = "test ! -e ${each.key}.down"
  }
}

resource "terraform_data" "balancer" {
  input = [for server in terraform_data.server : server.id]
}

output "servers" {
  value = { for zone, server in terraform_data.server : zone => server.output }
}
