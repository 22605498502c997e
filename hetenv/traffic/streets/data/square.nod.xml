<nodes>
    <!-- The street -->
    <node id="west" x="-110" y="-31"/>
    <node id="lights" x="-22" y="-25" type="traffic_light"/>
    <node id="zebra" x="13" y="-23" type="priority"/>
    <node id="cycles" x="38" y="-21" type="priority"/>
    <node id="east" x="110" y="-16"/>
    <!-- The cycle path -->
    <node id="cycles_south" x="42" y="-80"/>
    <node id="corner" x="32" y="22" type="priority"/>
    <node id="cycles_north" x="26" y="80"/>
    <!-- The footways -->
    <node id="middle" x="-5" y="10" radius="6"/>
    <node id="kiosk" x="-30" y="33" radius="6"/>
    <node id="gate" x="1" y="40" radius="6"/>
    <node id="steps" x="-36" y="5" radius="6"/>
    <node id="northwest" x="-66" y="64"/>
    <node id="north" x="-4" y="70"/>
    <node id="northeast" x="70" y="33"/>
    <node id="arcade" x="-70" y="8"/>
    <node id="southwest" x="-34" y="-70"/>
    <node id="south" x="17" y="-70"/>
</nodes>
