# The image of the workers in docker-compose.yml.
FROM node:22-bookworm-slim AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.mjs

FROM node:22-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends openssh-client \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/dist /opt/studyq
RUN ln -s /opt/studyq/studyq.js /usr/local/bin/studyq

# The queues are named after the user, and ssh finds ~/.ssh through the user's entry and will not run without one.
ARG USER_NAME=studyq
ARG USER_ID=1000
ARG GROUP_ID=1000
ARG USER_HOME=/home/studyq
RUN others=$(awk -F: -v name="$USER_NAME" -v id="$USER_ID" '$1 != name && $3 != id' /etc/passwd) \
  && printf '%s\n' "$others" "$USER_NAME:x:$USER_ID:$GROUP_ID::$USER_HOME:/bin/sh" >/etc/passwd
USER $USER_ID:$GROUP_ID

ENTRYPOINT ["studyq"]
CMD ["worker", "submitter", "poller", "optimizer"]
