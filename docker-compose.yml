# The server beside Neo4j. Put two long random values into a file .env, then `docker compose up`:
#
#   NEO4J_PASSWORD=...
#   INVENTORY_ADMIN_TOKEN=...
services:
  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD in .env}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    volumes:
      - neo4j:/data
    healthcheck:
      test: [ CMD-SHELL, 'cypher-shell -u neo4j -p "$${NEO4J_AUTH#*/}" "RETURN 1"' ]
      interval: 10s
      timeout: 30s
      retries: 30

  inventory:
    build: .
    restart: unless-stopped
    depends_on:
      neo4j:
        condition: service_healthy
    environment:
      INVENTORY_ADMIN_TOKEN: ${INVENTORY_ADMIN_TOKEN:?set INVENTORY_ADMIN_TOKEN in .env}
      INVENTORY_NEO4J_URI: bolt://neo4j:7687
      NEO4J_USERNAME: neo4j
      NEO4J_PASSWORD: ${NEO4J_PASSWORD}
      # Plain HTTP is safe only while the port below is published on loopback.
      INVENTORY_LISTEN: 0.0.0.0:7480
      INVENTORY_INSECURE_HTTP: "true"
    ports:
      - 127.0.0.1:7480:7480
    volumes:
      - inventory:/data # holds the key that encrypts secrets
    healthcheck:
      test: [ CMD, curl, -fsS, "http://127.0.0.1:7480/readyz" ]
    stop_grace_period: 40s

volumes:
  neo4j:
  inventory:
