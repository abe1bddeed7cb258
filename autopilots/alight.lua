-- Lands the aircraft if alight falls silent while it is flying it in GUIDED.
-- Copy this to APM/scripts on the autopilot's SD card. alight enters GUIDED only while it hears this script.

local GUIDED, LAND = 4, 9
local SETPOINT, ALIGHT = 84, 191 -- SET_POSITION_TARGET_LOCAL_NED, and alight's component
local SILENCE_MS = 1500
local COMPONENT_BYTE = 9 -- in a mavlink_message_t: checksum (2), magic, length, flags (2), sequence, system

local heard, announced, was_guided = nil, millis(), false

mavlink:init(10, 10) -- a queue length and a count of ids; releases disagree on the order
mavlink:register_rx_msgid(SETPOINT)

local function update()
  local now, guided = millis(), vehicle:get_mode() == GUIDED
  for _ = 1, 10 do
    local message = mavlink:receive_chan()
    if not message then break end
    if message:byte(COMPONENT_BYTE) == ALIGHT then heard = now end
  end
  if was_guided and not guided then heard = nil end
  was_guided = guided

  if heard and now - heard > SILENCE_MS then
    if not guided then
      heard = nil
    elseif vehicle:set_mode(LAND) then
      gcs:send_text(2, "alight is silent: landing")
    end
  end
  if now - announced >= 500 then
    gcs:send_named_float("ALIGHT", 1)
    announced = now
  end
  return update, 100
end

return update()
