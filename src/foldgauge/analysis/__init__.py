"""Statistics on a table of scores, whether foldgauge computed it or the Prediction Center did."""
