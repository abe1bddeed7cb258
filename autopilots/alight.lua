-- Lands the aircraft if alight falls silent while it is flying it in GUIDED.
-- Copy this to APM/scripts on the autopilot's SD card. alight enters GUIDED only while it hears this script.
--
-- While alight flies, it sets ALIGHT_BEAT to 1 four times a second, and this script clears it. No other program knows
-- that parameter, and the MAVLink queue that all scripts share is left alone.

local GUIDED, LAND = 4, 9
local READY, WATCHING = 2, 3 -- what it tells alight; the first release's script said 1
local SILENCE_MS = 1500
local STRAGGLER_MS = 500 -- after GUIDED has ended, in which a beat is taken to have been on its way
local ANNOUNCE_MS = 500
local PERIOD_MS = 50
local FIRST_KEY, LAST_KEY = 191, 200 -- each script's parameters need a key of their own
local CRITICAL = 2

local function add_beat()
  for key = FIRST_KEY, LAST_KEY do
    if param:add_table(key, "ALIGHT_", 1) and param:add_param(key, 1, "BEAT", 0) then
      return Parameter("ALIGHT_BEAT")
    end
  end
  error("no free key for ALIGHT_BEAT")
end

local beat = add_beat()
local heard_at, left_guided_at, announced_at = nil, nil, millis()
local was_guided = false

local function listen(now, guided)
  if was_guided and not guided then
    heard_at, left_guided_at = nil, now
  end
  was_guided = guided
  if beat:get() ~= 0 then
    beat:set(0)
    if not left_guided_at or now - left_guided_at > STRAGGLER_MS then heard_at = now end
  end
end

local function update()
  local now, guided = millis(), vehicle:get_mode() == GUIDED
  listen(now, guided)
  if heard_at and now - heard_at > SILENCE_MS then
    if not guided then
      heard_at = nil
    elseif vehicle:set_mode(LAND) then
      gcs:send_text(CRITICAL, "alight is silent: landing")
    end
  end
  if now - announced_at >= ANNOUNCE_MS then
    gcs:send_named_float("ALIGHT", heard_at and WATCHING or READY)
    announced_at = now
  end
  return update, PERIOD_MS
end

beat:set(0) -- the last flight's beat is still in storage
return update()
