terraform {
  backend "pg" {}
}

data "terraform_remote_state" "network" {
  backend   = "pg"
  workspace = "network"
}

resource "terraform_data" "image" {
  input = "release-1"
}

resource "terraform_data" "server" {
  for_each = toset(data.terraform_remote_state.network.outputs.subnets)
  input    = terraform_data.image.output

  # Slow enough for the demonstration to kill the worker that runs it.
  provisioner "local-exec" {
    command = "echo \"$DEMO_WORKER\" >\"$DEMO_DIR/busy\"; sleep 5"
  }
}
