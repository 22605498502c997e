<connections>
    <crossing node="centre" edges="west-centre centre-west" width="6"/>
    <crossing node="centre" edges="east-centre centre-east" width="6"/>
    <crossing node="centre" edges="south-centre centre-south" width="6"/>
    <crossing node="centre" edges="north-centre centre-north" width="6"/>
    <!-- Cyclists who wait to turn left would lock the junction. -->
    <delete from="west-centre" to="centre-north" fromLane="1" toLane="1"/>
    <delete from="south-centre" to="centre-west" fromLane="1" toLane="1"/>
    <delete from="east-centre" to="centre-south" fromLane="1" toLane="1"/>
    <delete from="north-centre" to="centre-east" fromLane="1" toLane="1"/>
</connections>
