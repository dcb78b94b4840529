variable "network" {
  type = string
}

resource "terraform_data" "subnet" {
  count = 2
  input = cidrsubnet(var.network, 8, count.index)
}

output "first" {
  value = terraform_data.subnet[0].output
}
