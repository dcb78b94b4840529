import ipaddress


def nth_address(network, index):
    return str(ipaddress.ip_network(network)[index + 1])
