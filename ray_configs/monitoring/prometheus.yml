# Scrapes every node of one cluster, as its dashboard lists them, so nodes may come and go.
#
#     ln -s ~/.ray/auth_token ray_configs/monitoring/auth_token
#     prometheus --config.file=ray_configs/monitoring/prometheus.yml --web.listen-address=127.0.0.1:9090
global:
  # Ray renews its figures every 10 s.
  scrape_interval: 10s

scrape_configs:
  - job_name: ray
    authorization:
      type: Bearer
      credentials_file: auth_token
    http_sd_configs:
      - url: http://127.0.0.1:8265/api/prometheus/sd
        refresh_interval: 15s
        authorization:
          type: Bearer
          credentials_file: auth_token
