<connections>
    <crossing node="lights" edges="lights-zebra zebra-lights" width="5"/>
    <crossing node="zebra" edges="lights-zebra zebra-lights" width="5" priority="true"/>
    <crossing node="cycles" edges="cycles-corner corner-cycles" width="3.2" priority="true"/>
    <crossing node="cycles" edges="cycles-cycles_south cycles_south-cycles" width="3.2" priority="true"/>
    <crossing node="corner" edges="corner-cycles_north cycles_north-corner" width="4" priority="true"/>
    <crossing node="corner" edges="cycles-corner corner-cycles" width="5" priority="true"/>
</connections>
