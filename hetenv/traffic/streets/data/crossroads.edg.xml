<edges>
    <edge id="west-centre" from="west" to="centre" numLanes="4" speed="13.9" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="5.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="centre-west" from="centre" to="west" numLanes="4" speed="13.9" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="5.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="east-centre" from="east" to="centre" numLanes="4" speed="13.9" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="5.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="centre-east" from="centre" to="east" numLanes="4" speed="13.9" priority="2" allow="passenger bus">
        <lane index="0" allow="pedestrian" width="5.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="south-centre" from="south" to="centre" numLanes="4" speed="11.1" priority="1" allow="passenger">
        <lane index="0" allow="pedestrian" width="5.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="centre-south" from="centre" to="south" numLanes="4" speed="11.1" priority="1" allow="passenger">
        <lane index="0" allow="pedestrian" width="5.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="north-centre" from="north" to="centre" numLanes="4" speed="11.1" priority="1" allow="passenger">
        <lane index="0" allow="pedestrian" width="5.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
    <edge id="centre-north" from="centre" to="north" numLanes="4" speed="11.1" priority="1" allow="passenger">
        <lane index="0" allow="pedestrian" width="5.2"/>
        <lane index="1" allow="bicycle" width="1.6"/>
    </edge>
</edges>
