<nodes>
    <node id="centre" x="0" y="0" type="traffic_light" radius="7"/>
    <node id="west" x="-130" y="-9"/>
    <node id="east" x="130" y="9"/>
    <node id="south" x="16" y="-130"/>
    <node id="north" x="-6" y="130"/>
</nodes>
