"""When a schedule fires: Quartz cron, intervals, zones and clock changes. Reads no clock."""
