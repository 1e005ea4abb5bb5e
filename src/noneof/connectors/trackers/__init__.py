"""Systems whose things carry labels: paperless-ngx, and the issues of GitHub and Gitea."""
