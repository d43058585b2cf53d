# Sends each pool's traffic from one of the host's own IPv4 addresses. See docs/deploy.md.
networks:
  egress-a:
    driver_opts:
      com.docker.network.host_ipv4: ${EGRESS_A_ADDRESS:?set it in .env}
  egress-b:
    driver_opts:
      com.docker.network.host_ipv4: ${EGRESS_B_ADDRESS:?set it in .env}
