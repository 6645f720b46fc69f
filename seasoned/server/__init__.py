"""The MCP tools and the dashboard: thin layers over the rows below."""
