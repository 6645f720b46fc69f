"""The MCP server: a thin layer of tools over the packages below."""
