apiVersion: 1
providers:
  - name: Feedwright
    type: file
    options: {path: /etc/feedwright}
