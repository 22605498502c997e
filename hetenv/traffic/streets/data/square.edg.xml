<edges>
    <edge id="west-lights" from="west" to="lights" numLanes="3" speed="8.3" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="3.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="lights-west" from="lights" to="west" numLanes="3" speed="8.3" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="3.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="lights-zebra" from="lights" to="zebra" numLanes="3" speed="8.3" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="3.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="zebra-lights" from="zebra" to="lights" numLanes="3" speed="8.3" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="3.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="zebra-cycles" from="zebra" to="cycles" numLanes="3" speed="8.3" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="3.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="cycles-zebra" from="cycles" to="zebra" numLanes="3" speed="8.3" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="3.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="cycles-east" from="cycles" to="east" numLanes="3" speed="8.3" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="3.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="east-cycles" from="east" to="cycles" numLanes="3" speed="8.3" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="3.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="cycles_south-cycles" from="cycles_south" to="cycles" allow="bicycle" width="1.5" speed="6" priority="1"/>
    <edge id="cycles-cycles_south" from="cycles" to="cycles_south" allow="bicycle" width="1.5" speed="6" priority="1"/>
    <edge id="cycles-corner" from="cycles" to="corner" allow="bicycle" width="1.5" speed="6" priority="1"/>
    <edge id="corner-cycles" from="corner" to="cycles" allow="bicycle" width="1.5" speed="6" priority="1"/>
    <edge id="corner-cycles_north" from="corner" to="cycles_north" allow="bicycle" width="1.5" speed="6" priority="1"/>
    <edge id="cycles_north-corner" from="cycles_north" to="corner" allow="bicycle" width="1.5" speed="6" priority="1"/>
    <edge id="northwest-kiosk" from="northwest" to="kiosk" allow="pedestrian" width="6" speed="3" spreadType="center"/>
    <edge id="kiosk-middle" from="kiosk" to="middle" allow="pedestrian" width="6" speed="3" spreadType="center"/>
    <edge id="north-gate" from="north" to="gate" allow="pedestrian" width="6" speed="3" spreadType="center"/>
    <edge id="gate-middle" from="gate" to="middle" allow="pedestrian" width="5" speed="3" spreadType="center"/>
    <edge id="arcade-steps" from="arcade" to="steps" allow="pedestrian" width="5" speed="3" spreadType="center"/>
    <edge id="steps-middle" from="steps" to="middle" allow="pedestrian" width="5" speed="3" spreadType="center"/>
    <edge id="middle-lights" from="middle" to="lights" allow="pedestrian" width="6" speed="3" spreadType="center"/>
    <edge id="middle-zebra" from="middle" to="zebra" allow="pedestrian" width="6" speed="3" spreadType="center"/>
    <edge id="middle-corner" from="middle" to="corner" allow="pedestrian" width="5" speed="3" spreadType="center"/>
    <edge id="corner-northeast" from="corner" to="northeast" allow="pedestrian" width="6" speed="3" spreadType="center"/>
    <edge id="steps-lights" from="steps" to="lights" allow="pedestrian" width="4" speed="3" spreadType="center"/>
    <edge id="steps-kiosk" from="steps" to="kiosk" allow="pedestrian" width="4" speed="3" spreadType="center"/>
    <edge id="gate-corner" from="gate" to="corner" allow="pedestrian" width="4" speed="3" spreadType="center"/>
    <edge id="southwest-lights" from="southwest" to="lights" allow="pedestrian" width="6" speed="3" spreadType="center"/>
    <edge id="south-zebra" from="south" to="zebra" allow="pedestrian" width="6" speed="3" spreadType="center"/>
</edges>
