ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# The Kerberos extra has no wheel.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev libkrb5-dev
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY scheduler_insight scheduler_insight
COPY templates templates
COPY static static
RUN python -m venv /opt/scheduler-insight \
    && /opt/scheduler-insight/bin/pip install --no-cache-dir -c constraints.txt '.[postgres,kerberos]'

FROM ${BASE}
# Grid Engine is read over ssh.
RUN apt-get update && apt-get install -y --no-install-recommends libgssapi-krb5-2 openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data insight \
    && install -d -o insight -g insight -m 700 /data
COPY --from=build /opt/scheduler-insight /opt/scheduler-insight
ENV PATH=/opt/scheduler-insight/bin:$PATH SCHEDULER_INSIGHT_HOME=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["scheduler-insight"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
