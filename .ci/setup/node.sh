# Installs Node 22 from conda-forge, and with it the official MCP conformance suite and Vercel's AI SDK from npm.
# Exports WELLWORN_TEST_NODE, the program, WELLWORN_TEST_CONFORMANCE, the suite's script, and WELLWORN_TEST_AI_SDK,
# the folder from which the SDK can be imported.

_install_node() {
  local folder=/tmp/wellworn-node
  if [[ ! -x "$folder/bin/node" ]]; then
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "nodejs=22"
  fi
  PATH="$folder/bin:$PATH" npm install --silent --ignore-scripts --prefix "$folder/suite" \
    @modelcontextprotocol/conformance@0.1.16
  PATH="$folder/bin:$PATH" npm install --silent --ignore-scripts --prefix "$folder/ai-sdk" \
    ai@7.1.5 @ai-sdk/openai@4.0.133 @ai-sdk/anthropic@4.0.119 @ai-sdk/google@4.0.137 zod@4.6.7
  export WELLWORN_TEST_AI_SDK="$folder/ai-sdk"
  export WELLWORN_TEST_NODE="$folder/bin/node"
  export WELLWORN_TEST_CONFORMANCE="$folder/suite/node_modules/.bin/conformance"
}

_install_node
